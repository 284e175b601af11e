from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "uav_rl_control"
NODES = (
    "attitude",
    "formation",
    "leader",
    "virtual_leader",
    "guardian",
    "perception",
    "recorder",
    "display",
    "standin",
)
FOLDERS = ("launch", "models", "models/formation_seeds", "config", "config/airframes", "config/scenarios", "config/px4")


def shared(folder):
    return f"share/{PACKAGE}/{folder}", sorted(str(path) for path in Path(folder).glob("*.*"))


setup(
    name=PACKAGE,
    version="0.1.0",
    description="Learned flight control for PX4",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={PACKAGE: ["*/*.json", "*/*.html", "*/*.cmake"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        *map(shared, FOLDERS),
    ],
    install_requires=[
        "numpy>=1.21",
        "PyYAML>=5.4",
        "plotly>=6",
        "pyulog>=0.9",
        "rosbags>=0.10",
        "scipy>=1.8",
        "numba>=0.57",
        "joblib>=1.3",
        "tqdm>=4.60",
        "gymnasium>=1.0",
        "pyarrow>=12",
    ],
    extras_require={
        "train": ["torch>=2.4", "tensorboard>=2.14"],
        "bench": ["cma>=3.3", "rotorpy[batched]==3.0.0", "foundation-policy", "stable-baselines3>=2.4"],
        "dev": [
            "pytest>=8",
            "ruff",
            "mypy",
            "types-PyYAML",
            "import-linter",
            "transforms3d",
            "setuptools>=70.1",
            "pymavlink",
            "pytest-xdist",
            "playwright",
            "distributed",
        ],
    },
    entry_points={
        "console_scripts": [
            f"uav-rl = {PACKAGE}.cli.main:main",
            *(f"{node}_node = {PACKAGE}.nodes.{node}:main" for node in NODES),
        ]
    },
)
