from nirstream.cli.main import main

main()
