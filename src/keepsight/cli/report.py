"""`keepsight report`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from keepsight.cli.bench_options import Dataset, Protocol, SequenceNames, Subset, load_chosen
from keepsight.core.atomic import write_atomic
from keepsight.core.errors import KeepsightError


def command(
    dataset: Dataset,
    results: Annotated[list[Path], typer.Argument(help="Folders that hold TRACKER/SEQUENCE.txt.")],
    trackers: Annotated[
        list[str] | None,
        typer.Option("--tracker", metavar="NAME", help="Only this tracker. Repeat for several."),
    ] = None,
    protocol: Protocol = "ope",
    subset: Subset = None,
    names: SequenceNames = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The tracker that gains are over.", show_default="the best"),
    ] = None,
    attributes: Annotated[bool, typer.Option("--attributes", help="Also print AUC by attribute.")] = False,
    per_sequence: Annotated[bool, typer.Option("--per-sequence", help="Also print AUC by sequence.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="OUT.html", help="Write a self-contained page.")
    ] = None,
    plots: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the plots as PNG and PDF.")] = None,
) -> None:
    """Score stored boxes against a data set's annotations. Needs no frames."""
    from keepsight.datasets.attributes import meanings
    from keepsight.evaluation import read_scores, tables
    from keepsight.evaluation.results import folder_name

    if html and html.suffix.lower() not in (".html", ".htm"):
        raise KeepsightError(f"--html needs a name that ends in .html, not {html}.")
    sequences = load_chosen(dataset, names, subset)
    if all(one.visible.sum() < 2 for one in sequences):
        raise KeepsightError(
            f"{dataset} has only first boxes, as a test split does: only its server can score it."
        )
    scores = read_scores(sequences, results, map(folder_name, trackers or ()), protocol.lower())
    scores = {name: scores[name] for name in tables.ranked(scores)}

    if as_json:
        print(json.dumps(tables.figures(scores, baseline), indent=1))
    else:
        print(f"{len(sequences)} sequences, {protocol.upper()}\n")
        print(tables.summary_table(scores, baseline).markdown())
        if attributes:
            print(f"\n{tables.attribute_table(scores).markdown()}")
            if codes := meanings(tables.by_attribute(scores)):
                print(f"\n{'; '.join(f'{code}: {meaning.lower()}' for code, meaning in codes.items())}.")
        if per_sequence:
            print(f"\n{tables.sequence_table(scores).markdown()}")
    if html:
        from keepsight.evaluation.page import report_page

        title = ", ".join(filter(None, (dataset.absolute().name, subset, protocol.upper())))
        write_atomic(html, report_page(scores, title, baseline).encode(errors="replace"))
    if plots:
        from keepsight.evaluation.plots import save_all

        save_all(scores, plots)
