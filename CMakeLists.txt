cmake_minimum_required(VERSION 3.21)
project(onepath VERSION 0.1.0 LANGUAGES CXX)

option(ONEPATH_PYTHON "Build the Python extension" OFF)
option(ONEPATH_TESTS "Build the C++ tests (needs doctest)" OFF)
option(ONEPATH_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
# No version here: Eigen's package file rejects either 5.x or 3.4.0, whichever way one is written.
find_package(Eigen3 REQUIRED CONFIG PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "onepath needs Eigen 3.4 or later, and found ${Eigen3_VERSION}")
endif()

function(onepath_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
    -Wno-sign-conversion $<$<BOOL:${ONEPATH_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden)
endfunction()

add_subdirectory(cpp/src)
if(ONEPATH_PYTHON)
  add_subdirectory(cpp/bindings)
endif()
if(ONEPATH_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()

# A wheel holds the extension alone.
if(NOT ONEPATH_PYTHON)
  include(CMakePackageConfigHelpers)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/onepath)
  install(TARGETS onepath EXPORT onepath)
  install(DIRECTORY cpp/include/onepath TYPE INCLUDE)
  install(EXPORT onepath NAMESPACE onepath:: FILE onepathTargets.cmake DESTINATION ${package_folder})
  write_basic_package_version_file(onepathConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES cpp/onepathConfig.cmake ${PROJECT_BINARY_DIR}/onepathConfigVersion.cmake
    DESTINATION ${package_folder})
endif()
