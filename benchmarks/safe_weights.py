"""Whether a term's safe range holds: audit afresh just inside each end, and well outside it."""

import argparse
import json
import os
import pkgutil

from benchmarks.command import audited

INSIDE, OUTSIDE = 1.1, 3
ENVIRONMENT = "SAFE_WEIGHTS_ENVIRONMENT"  # The command calls `make` with no arguments.


def make():
    function, options = json.loads(os.environ[ENVIRONMENT])
    return pkgutil.resolve_name(function)(**options)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.safe_weights", description=__doc__)
    parser.add_argument("env", help="module:function")
    parser.add_argument("options", type=json.loads, help="the function's, as JSON")
    parser.add_argument("term", help="the option that weights info['reward_TERM']")
    parser.add_argument("gate", type=json.loads, help="as JSON")
    parser.add_argument("--seed", type=int, default=0, help="the fresh audits have the next")
    args = parser.parse_args()

    def audit(weight, seed):
        options = args.options | {args.term: weight * args.options[args.term]}
        os.environ[ENVIRONMENT] = json.dumps([args.env, options])
        where = "--env", "benchmarks.safe_weights:make", "--terms", "reward_*"
        found, seconds = audited(args.gate, seed, *where)
        print(f"{args.term} at {weight:.3g}: {found['verdict']} in {seconds:.0f} s", flush=True)
        return {each["name"]: each["safe"] for each in found["terms"]}

    safe = audit(1, args.seed)[f"reward_{args.term}"]
    print(f"Safe: {safe}", flush=True)
    for end, outward in zip(safe, (-1, 1), strict=True):
        for factor in (1 / INSIDE, OUTSIDE) if end else ():
            audit(end * factor if end * outward > 0 else end / factor, args.seed + 1)


if __name__ == "__main__":
    main()
