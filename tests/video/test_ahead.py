import subprocess
import sys

from footage import numbered_video

SCRIPT = """
import sys
from keepsight.video import open_source
from keepsight.video.ahead import read_ahead

pictures = read_ahead(open_source(sys.argv[1]).frames())
print(next(pictures).index)
"""


def test_a_script_may_end_with_a_video_half_read(tmp_path):
    clip = numbered_video(tmp_path / "a.mp4")
    done = subprocess.run([sys.executable, "-c", SCRIPT, clip], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("0\n", "")
