"""Names for the numbers in an observation of Gymnasium's MuJoCo environments."""

from typing import Any

import gymnasium as gym

_ANT_JOINTS = [f"{joint}_{leg}" for leg in "1234" for joint in ("hip", "ankle")]
_HUMANOID_JOINTS = [
    *("abdomen_z", "abdomen_y", "abdomen_x"),
    *(f"{s}_{j}" for s in ("right", "left") for j in ("hip_x", "hip_z", "hip_y", "knee")),
    *(f"{s}_{j}" for s in ("right", "left") for j in ("shoulder_1", "shoulder_2", "elbow")),
]
_ARM = "shoulder_pan shoulder_lift upper_arm_roll elbow forearm_roll wrist_flex wrist_roll"


def _with_rates(joints: str) -> list[str]:
    """The positions, and then a velocity for each."""
    names = joints.split()
    return [*names, *(f"v{name}" if len(name) == 1 else f"{name}_rate" for name in names)]


def _free_body(joints: list[str]) -> list[str]:
    """A body that floats has a quaternion for its orientation, but three angular velocities."""
    return [
        *("x", "y", "z", "qw", "qx", "qy", "qz", *joints),
        *("vx", "vy", "vz", "roll_rate", "pitch_rate", "yaw_rate"),
        *(f"{joint}_rate" for joint in joints),
    ]


# By the environment's name: its coordinates, and how many of them it leaves out by default.
COORDINATES: dict[str, tuple[list[str], int]] = {
    "Ant": (_free_body(_ANT_JOINTS), 2),
    "HalfCheetah": (
        _with_rates("x z pitch back_thigh back_shin back_foot front_thigh front_shin front_foot"),
        1,
    ),
    "Hopper": (_with_rates("x z pitch thigh leg foot"), 1),
    "Humanoid": (_free_body(_HUMANOID_JOINTS), 2),
    "HumanoidStandup": (_free_body(_HUMANOID_JOINTS), 2),
    "InvertedDoublePendulum": (
        [
            *("x", "sin_lower", "sin_upper", "cos_lower", "cos_upper"),
            *("vx", "lower_rate", "upper_rate"),
        ],
        0,
    ),
    "InvertedPendulum": (_with_rates("x angle"), 0),
    "Pusher": (
        [*_with_rates(_ARM), *(f"{b}_{a}" for b in ("tip", "object", "goal") for a in "xyz")],
        0,
    ),
    "Reacher": (
        [
            *("cos_shoulder", "cos_elbow", "sin_shoulder", "sin_elbow", "target_x", "target_y"),
            *("shoulder_rate", "elbow_rate", "offset_x", "offset_y"),
        ],
        0,
    ),
    "Swimmer": (_with_rates("x y heading front_joint back_joint"), 2),
    "Walker2d": (
        _with_rates("x z pitch right_thigh right_leg right_foot left_thigh left_leg left_foot"),
        1,
    ),
}


def coordinate_names(env: Any) -> list[str]:
    """The names of an observation's first numbers. The list is empty if they are not known.

    They are not known under a wrapper that may change the observation.
    """
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.ObservationWrapper):
            return []
        if env.observation_space is not env.env.observation_space:
            return []
        env = env.env
    if not type(env).__module__.startswith("gymnasium.envs.mujoco."):
        return list(getattr(env, "coordinate_names", []))
    names, left_out = COORDINATES.get(type(env).__name__.removesuffix("Env"), ([], 0))
    return names[left_out * getattr(env, "_exclude_current_positions_from_observation", True) :]
