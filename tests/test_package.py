import os
import subprocess
import sys
import zipfile
from pathlib import Path


def test_a_wheel_holds_its_configs_and_works_from_any_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert "linrl = linrl.__main__:main" in next(tmp_path.glob("site/*/entry_points.txt")).read_text()

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        options = {"cwd": tmp_path, "env": environment, "check": True, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, *arguments], **options).stdout

    assert python("-c", "from linrl.base.configs import CONF; print(CONF)").strip() == str(
        tmp_path / "site/linrl/conf"
    )
    python("-m", "linrl", "run", "algo=uniform", "episodes=50", "seeds=2")
    python("-m", "linrl.plot", "--formats", "png")
    assert (tmp_path / "outputs" / "figures" / "regret.png").exists()
