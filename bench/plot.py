"""Each peer's latency over ours, as bars."""

from pathlib import Path

COLOURS = {"ONNX Runtime": "#4477aa", "OpenVINO": "#66ccee", "LiteRT": "#ee9944", "IREE": "#aaaaaa"}
LONGEST_BAR = 2.6

# For each thread count and model, the milliseconds of each contestant.
Times = dict[int, dict[str, dict[str, float]]]


def draw(times: Times, path: Path) -> None:
    from matplotlib import figure, patches, rcParams

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    picture = figure.Figure((4.6 * len(times), 6), layout="constrained")
    panels = picture.subplots(1, len(times), sharey=True, squeeze=False)[0]
    for panel, (threads, rows) in zip(panels, times.items(), strict=True):
        for position, row in enumerate(rows.values()):
            peers = [name for name in COLOURS if name in row]
            for number, name in enumerate(peers):
                ratio, y = row[name] / row["rt"], position + 0.28 * (number - (len(peers) - 1) / 2)
                panel.barh(y, min(ratio, LONGEST_BAR), 0.26, color=COLOURS[name])
                panel.text(min(ratio, LONGEST_BAR) + 0.02, y, f"{ratio:.2f}", va="center", size=7)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_yticks(range(len(rows)), list(rows))
        panel.set(xlim=(0, LONGEST_BAR + 0.3), ylim=(len(rows) - 0.5, -0.5))
        panel.set(title=f"{threads} thread{'s' * (threads > 1)}", xlabel="peer's latency / rt's")
        panel.spines[["top", "right"]].set_visible(False)
    handles = [patches.Patch(color=colour, label=name) for name, colour in COLOURS.items()]
    picture.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    picture.savefig(path, metadata={"Date": None, "Creator": None})
