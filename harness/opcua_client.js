// Writes and then reads nodes with node-opcua-client, and prints what came of each as JSON.
const ua = require("node-opcua-client");

async function main({ port, login, encrypted, write = [], read = [] }) {
  const client = ua.OPCUAClient.create({
    connectionStrategy: { maxRetry: 0 },
    securityMode: encrypted ? "SignAndEncrypt" : "None",
    securityPolicy: encrypted ? "Basic256Sha256" : "None",
  });
  await client.connect(`opc.tcp://127.0.0.1:${port}`);
  const user = login && { type: ua.UserTokenType.UserName, userName: login[0], password: login[1] };
  const session = await client.createSession(user);
  const attributeId = ua.AttributeIds.Value;
  const written = [];
  for (const [nodeId, dataType, value] of write) {
    const status = await session.write({ nodeId, attributeId, value: { value: { dataType, value } } });
    written.push(status.name);
  }
  const values = await session.read(read.map((nodeId) => ({ nodeId, attributeId })));
  await session.close();
  await client.disconnect();
  const shown = values.map((each) => [each.value.value, each.statusCode.name, each.sourceTimestamp]);
  console.log(JSON.stringify({ written, read: shown }));
}

main(JSON.parse(process.argv[2])).then(
  () => process.exit(0),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
