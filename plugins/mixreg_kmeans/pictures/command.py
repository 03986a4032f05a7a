"""``mixreg quantize``: a picture in k colours, or a sheet that compares several k."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from mixreg.cli.options import parse_value
from mixreg.errors import InputError
from mixreg.settings import one_or_several, whole_numbers
from mixreg.words import counted

_MOST_PANELS = 24


def run(words: Sequence[str]) -> int:
    options = _parser().parse_args(words)
    counts = whole_numbers("-k", [k for word in options.k for k in one_or_several("-k", word)])
    if len(counts) > _MOST_PANELS:
        raise InputError(f"A sheet holds at most {_MOST_PANELS} values of k, not {len(counts)}.")

    # Imported late, so that --help is quick.
    from mixreg_kmeans.colours import quantize
    from mixreg_kmeans.pictures import files

    image = files.read(options.image)
    files.check_destination(options.out, options.image, image)
    panels, captions = [files.panel(image)], ["original"]
    for k in counts:
        result = quantize(
            image, k, n_init=options.n_init, random_state=options.seed, n_jobs=options.n_jobs
        )
        n_colours = len(result.palette)
        panels.append(files.panel(result.image))
        captions.append(counted(n_colours, "colour"))
        print(f"k = {k}: {captions[-1]}, mean squared error {result.error:.1f}", flush=True)
    files.write(files.sheet(panels, captions) if counts[1:] else result.image, options.out)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mixreg quantize",
        usage="mixreg quantize IMAGE -k K [K ...] -o OUT [options]",
        description="Reduce a picture to k colours by k-means.",
    )
    add = parser.add_argument
    add("image", metavar="IMAGE", type=Path, help="a picture, such as a JPEG or PNG file")
    add(
        "-k",
        nargs="+",
        required=True,
        type=lambda word: parse_value(word.strip(", ")),
        help="the number of colours; several (2,3,10) give a sheet",
    )
    add("-o", "--out", type=Path, required=True, help="the file to write: .png, .tif, .webp, .jpg")
    add("--n-init", type=int, default=1, metavar="N", help="the number of starts (default: 1)")
    add("--seed", type=int, default=1, metavar="N", help="the random seed (default: 1)")
    add("--n-jobs", type=int, metavar="N", help="the number of threads (default: every core)")
    return parser
