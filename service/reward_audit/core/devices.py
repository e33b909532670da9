"""Whether a device works. A GPU may be listed though its driver is too old for this torch."""

import torch


def why_unusable(device: str) -> str | None:
    """None once a kernel and a matrix product have run there, and given the right answer."""
    try:
        numbers = torch.arange(4.0, device=device).reshape(2, 2)
        answer = (numbers @ numbers).relu().sum().item()
    except Exception as error:
        return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
    return None if answer == 22 else f"a sum that is 22 came out as {answer}"
