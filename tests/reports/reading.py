"""A report as its reader sees it."""

import base64
import re
from html import unescape

from tests.cli.calibrating import run


class Report:
    """`rows` are those of all its tables, and `drawn` has each chart's texts by its title."""

    def __init__(self, path):
        self.page = page = path.read_text()
        self.text = " ".join(
            unescape(re.sub("<style>.*</style>|<.*?>", " ", page, flags=re.S)).split()
        )
        self.rows = [
            list(map(unescape, re.findall("<td.*?>(?:<a .*?>)?(.*?)(?:</a>)?</td>", row, re.S)))
            for row in re.findall("<tr>(.*?)</tr>", page, re.S)
        ]
        self.drawn = {}
        for image, title in re.findall('base64,(.*?)" alt="(.*?)"', page):
            texts = re.findall("<text.*?>(.*?)</text>", base64.b64decode(image).decode())
            self.drawn.setdefault(title, []).append(texts)

    def row(self, first):
        return next(row for row in self.rows if row[:1] == [first])


def period_report(folder, *arguments):
    run("report", "-c", folder / "nirstream.yaml", "-o", folder / "report.html", *arguments)
    return Report(folder / "report.html")
