find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
file(GLOB definitions RELATIVE "${PROJECT_SOURCE_DIR}" action/*.action msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES geometry_msgs)

# The wheels name the Python headers of the machine that built them.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
set_target_properties(${imported} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

ament_package()
