"""The Gymnasium ids of the built-in environments."""

import gymnasium as gym

from nogo.worlds.control import TASKS


def register() -> None:
    """Add the ids that are not there yet. Nothing heavy is imported until one is made."""
    entries = {f"nogo/Gridworld{i}-v0": ("maps:make_env", f"gridworld-{i}") for i in (1, 2, 3, 4)}
    entries |= {
        "nogo/Map-v0": ("maps:make_env", ""),
        "nogo/PointMaze-v0": ("point_maze:PointMaze", ""),
    }
    entries |= {task.id: ("control:ControlEnv", name) for name, task in TASKS.items()}
    for name, (entry, source) in entries.items():
        if name not in gym.registry:
            options = {"source": source} if source else {}
            steps = TASKS[source].steps if source in TASKS else None
            gym.register(name, f"nogo.worlds.{entry}", max_episode_steps=steps, kwargs=options)
