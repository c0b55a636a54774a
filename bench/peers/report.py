"""Writes a race's results as tables in docs/performance.md, and as the README's chart."""

import re
import statistics
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
SETS = {"avx2": "AVX2", "avx512": "AVX-512"}
LEVEL = 0.9  # Within a tenth of the fastest peer counts as level with it.


@dataclass
class Row:
    name: str
    size: int
    floor_seconds: float
    ours: dict[str, float]  # Shares of the floor, for each instruction set,
    peers: dict[str, float]  # and for each peer that can do the job.

    @property
    def first(self) -> float:
        """Ours with the first instruction set."""
        return next(iter(self.ours.values()))

    @property
    def best_peer(self) -> str:
        return max(self.peers, key=self.peers.__getitem__)

    @property
    def best(self) -> float:
        return self.peers[self.best_peer]


Groups = dict[str, list[Row]]


def replace_section(name: str, text: str) -> None:
    page = DOCS / "performance.md"
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    before, rest = page.read_text().split(start)
    page.write_text(f"{before}{start}\n{text}\n{end}{rest.split(end)[1]}")
    print(text)


def table(head: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(head) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, rule, *rows])


def percent(*shares: float) -> str:
    return f"{100 * statistics.geometric_mean(shares):.0f}"


def share_cells(rows: list[Row]) -> list[str]:
    ours = [f"**{percent(*(row.ours[isa] for row in rows))}**" for isa in rows[0].ours]
    return [*ours, percent(*(row.best for row in rows))]


def share_heads(row: Row, alone: bool) -> list[str]:
    heads = [*(SETS.get(isa, isa) for isa in row.ours), "best peer"]
    return heads + [f"1 thread: {heads[0]}", *heads[1:]] * alone


def group_table(group: str, rows: list[Row], alone: list[Row]) -> str:
    lines = [
        [row.name, f"{row.size / 1e6:.1f}", *share_cells([row]), *share_cells([single])]
        for row, single in zip(rows, alone, strict=True)
    ]
    return table([f"`{group}`", "MB", *share_heads(rows[0], alone=True)], lines)


def means_table(groups: Groups, alone: Groups) -> str:
    lines = [
        [f"`{group}`", str(len(rows)), *share_cells(rows), *share_cells(alone[group])]
        for group, rows in groups.items()
    ]
    return table(["geometric mean", "cases", *share_heads(groups["depth"][0], alone=True)], lines)


def peers_table(groups: Groups, peers: list[str]) -> str:
    """A peer that cannot do every case has no mean."""
    every = [row for rows in groups.values() for row in rows]
    peers = [who for who in peers if all(who in row.peers for row in every)]
    lines = [
        [f"`{group}`", *(percent(*(row.peers[who] for row in rows)) for who in peers)]
        for group, rows in groups.items()
    ]
    return table(["each peer", *peers], lines)


def losses(results: dict[int, Groups]) -> str:
    lost = [
        f"{row.name} on {threads} thread{'s' * (threads > 1)}"
        for threads, groups in results.items()
        for rows in groups.values()
        for row in rows
        if min(row.ours.values()) < LEVEL * row.best
    ]
    return f"Cases where a peer is more than a tenth faster: {', '.join(lost) or 'none'}."


def listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{who} {version}" for who, version in versions.items())


def processor() -> str:
    facts = dict(re.findall(r"(.+?)\t*: (.*)", Path("/proc/cpuinfo").read_text()))
    if "model name" not in facts:
        return "an unnamed processor"
    return f"{facts['model name']} (family {facts.get('cpu family')}, model {facts.get('model')})"


def chart(groups: Groups) -> str:
    left, scale, pitch, panel = 135, 150, 19, 320
    height = 66 + pitch * max(map(len, groups.values()))
    isa = share_heads(groups["depth"][0], alone=False)[0]
    marks = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="10" y="18">Percent of a plain copy\'s speed (the line): '
        f'<tspan fill="#0b62c4" font-weight="bold">restride on {isa}</tspan>, and '
        '<tspan fill="#a85400" font-weight="bold">the fastest peer on that case</tspan></text>',
    ]
    for column, (group, rows) in enumerate(groups.items()):
        x = left + panel * column
        marks.append(f'<text x="{x}" y="44" font-weight="bold">{escape(group)}</text>')
        marks.append(f'<path d="M{x + scale} 50v{pitch * len(rows)}" stroke="#bbb"/>')
        for number, row in enumerate(rows):
            y = 52 + pitch * number
            ours, theirs = (scale * min(share, 1.05) for share in (row.first, row.best))
            marks += [
                f'<text x="{x - 5}" y="{y + 11}" text-anchor="end">{escape(row.name)}</text>',
                f'<path d="M{x} {y + 4}h{ours:.0f}" stroke="#0b62c4" stroke-width="9"/>',
                f'<path d="M{x} {y + 12}h{theirs:.0f}" stroke="#e08a2e" stroke-width="5"/>',
                f'<text x="{x + ours + 3:.0f}" y="{y + 8}">{percent(row.first)}</text>',
            ]
    frame = f'viewBox="0 0 {panel * len(groups)} {height}" font-family="sans-serif" font-size="11"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *marks, "</svg>\n"])


def write_workloads(results: dict[int, Groups], threads: int, versions: dict[str, str]) -> None:
    groups, alone = results[threads], results[1]
    tables = [group_table(group, rows, alone[group]) for group, rows in groups.items()]
    title = f"Percent of the floor on {threads} threads of {processor()}; {listed(versions)}."
    means = [means_table(groups, alone), peers_table(groups, list(versions))]
    replace_section("means", "\n\n".join([title, *means, losses(results)]))
    replace_section("workloads", "\n\n".join(tables))
    (DOCS / "peers.svg").write_text(chart(groups))


def write_chains(rows: list[Row], small: list[Row], versions: dict[str, str]) -> None:
    def line(row: Row, shares: list[str]) -> list[str]:
        milliseconds, ratio = 1e3 * row.floor_seconds / row.first, row.first / row.best
        return [row.name, *shares, row.best_peer, f"{milliseconds:.3g}", f"{ratio:.2f}"]

    head = share_heads(rows[0], alone=False)
    mean = statistics.geometric_mean(row.first / row.best for row in rows)
    lines = [line(row, share_cells([row])) for row in rows]
    lines.append(["**geometric mean**", *share_cells(rows), "", "", f"{mean:.2f}"])
    lines += [line(row, [""] * len(head)) for row in small]
    head = ["job", *head, "which is", f"{head[0]}, ms", "times as fast"]
    replace_section("chains", f"{table(head, lines)}\n\nVersions: {listed(versions)}.")


def write_jobs(jobs: dict[str, dict[str, float]], versions: dict[str, str]) -> None:
    lines = []
    for name, seconds in jobs.items():
        ours = seconds["restride"]
        peers = sorted((s, who) for who, s in seconds.items() if who != "restride")
        others = ", ".join(f"{who} {1e3 * s:.1f}" for s, who in peers)
        ratio = f"**{peers[0][0] / ours:.1f}**" if peers else ""
        lines.append([name, f"{1e3 * ours:.1f}", others, ratio])
    head = ["job", "restride, ms", "peers, ms", "times as fast as the best"]
    replace_section("jobs", f"{table(head, lines)}\n\nVersions: {listed(versions)}.")
