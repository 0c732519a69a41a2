"""The sizes in which the matcher comes."""

from typing import NamedTuple


class Design(NamedTuple):
    """A backbone from timm, and numbers of channels."""

    backbone: str
    tapped: tuple[int, int]  # the backbone's, at strides 8 and 16
    neck: int  # of the merged features
    keys: int  # for attention
    filtered: int  # for the correlation filter
    fine: int  # of the head's two scales
    coarse: int


SMALL = Design("mobilenetv4_conv_small.e2400_r224_in1k", (64, 96), 96, 48, 16, 48, 96)
LARGE = Design("resnet18.a1_in1k", (128, 256), 160, 64, 32, 80, 144)
