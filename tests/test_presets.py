import numpy as np
import pytest

import keepsight
from keepsight import KeepsightError
from keepsight.presets import from_spec


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "csrt"}, "'csrt'.*default, fast, accurate, cf-select"),
        ({"policy": "sometimes"}, "'sometimes'.*always"),
        ({"prize": 1}, "'prize'.*price"),
        ({"price": -1}, "price must be from 0 to 1, not -1"),
        ({"price": float("nan")}, "not nan"),
        ({"price": "low"}, "price must be float, not 'low'"),
        ({"price": True}, "not True"),
        ({"threads": 0}, "threads.*0"),
        ({"channel_order": "hsv"}, "'hsv'.*bgr, rgb"),
        ({"weights": "nowhere"}, "nowhere"),
    ],
)
def test_bad_options_are_quoted(options, message):
    with pytest.raises(KeepsightError, match=message):
        keepsight.create(**options)


def test_a_spec_equals_the_same_keywords():
    spelt = from_spec("default:periodic, period=3,price=0.5").fingerprint()
    assert spelt == keepsight.create(policy="periodic", period=np.float32(3), price=0.5).fingerprint()
    assert spelt != from_spec("default:periodic,period=2,price=0.5").fingerprint()
    assert spelt != from_spec("default:never,period=3,price=0.5").fingerprint()


def test_a_malformed_spec():
    with pytest.raises(KeepsightError, match="SETTING=VALUE"):
        from_spec("default,fast")
