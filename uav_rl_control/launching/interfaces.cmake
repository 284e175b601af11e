# Builds the Python bindings of the .msg files beside it; interfaces.py copies it in as CMakeLists.txt.
cmake_minimum_required(VERSION 3.20)
project(${PACKAGE} C CXX)
set(CMAKE_CXX_STANDARD 17)
set(BUILD_TESTING OFF CACHE BOOL "")

# The libraries find one another with no environment variable.
set(CMAKE_INSTALL_RPATH "${CMAKE_INSTALL_PREFIX}/lib")
add_link_options(-Wl,--disable-new-dtags -Wl,--no-as-needed)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
if(DEPENDS)
  find_package(${DEPENDS} REQUIRED)
endif()

# Python needs only the C type support, and the C++ one takes most of the time.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "^rosidl_typesupport_[a-z_]*cpp:")

file(GLOB messages RELATIVE ${CMAKE_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(${PACKAGE} ${messages} DEPENDENCIES ${DEPENDS})
target_link_libraries(${PACKAGE}__rosidl_typesupport_c PRIVATE
  ${PACKAGE}__rosidl_typesupport_fastrtps_c ${PACKAGE}__rosidl_typesupport_introspection_c)
ament_package()
