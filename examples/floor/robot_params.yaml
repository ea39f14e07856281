# The parts of a robot's Nav2 parameters that the filters touch. A real file has many more.
controller_server:
  ros__parameters:
    controller_frequency: 20.0

global_costmap:
  global_costmap:
    ros__parameters:
      robot_radius: 0.25
      plugins: ["static_layer", "inflation_layer"]

local_costmap:
  local_costmap:
    ros__parameters:
      robot_radius: 0.25
      plugins: ["obstacle_layer", "inflation_layer"]
