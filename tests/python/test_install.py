import subprocess
from pathlib import Path


def test_the_git_url_and_the_wheel_run_the_main_job():
    subprocess.run([Path(__file__).parents[1] / "install" / "wheel"], check=True, timeout=900)
