"""The page that rnnlm-fit keeps in the model's directory."""

import re
from html.parser import HTMLParser

import toy_text
from results import records

FIT = "rnnlm-fit --use-gpu=no --num-threads=1 --xconfig=xconfig --minibatch-size=128 --resume"
NAME = '<script>"a" & b'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def lines(self):
        """The corners of each curve."""
        curves = (attributes["points"] for tag, attributes in self.tags if tag == "polyline")
        return [[tuple(map(float, xy.split(","))) for xy in curve.split()] for curve in curves]


def test_the_page_follows_the_records(buna, tmp_path):
    (tmp_path / "xconfig").write_text(toy_text.XCONFIG)
    (tmp_path / "train").write_text(toy_text.text(1000, 1), encoding="utf-8")
    for epochs in (1, 5):
        buna(f"{FIT} --epochs={epochs} train '{NAME}'")
        metrics = records(tmp_path / NAME / "metrics.jsonl")
        curves = records(tmp_path / NAME / "curves.jsonl")
        page = Page(tmp_path / NAME / "report.html")
        training, dev, rate, clipping, speed = page.lines()
        assert len(dev) == len(metrics)
        assert len(training) == len(rate) == len(clipping) == len(speed) == len(curves) > 3
        assert all(0 < x < 400 and 0 < y < 240 for line in page.lines() for x, y in line)
        peak = max(range(len(curves)), key=lambda i: curves[i]["learning_rate"])
        assert rate[peak][1] == min(y for _, y in rate) < rate[-1][1]
        assert f"{min(line['dev_perplexity'] for line in metrics):.2f}" in page.texts

    assert NAME in page.texts
    assert "script" not in dict(page.tags)
    assert not re.search("https?:|src=|url\\(", (tmp_path / NAME / "report.html").read_text())
