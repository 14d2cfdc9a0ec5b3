# A project of its own. It uses an installed onepath, or with -DONEPATH_SOURCE=... its sources.
cmake_minimum_required(VERSION 3.21)
project(onepath_examples LANGUAGES CXX)

if(ONEPATH_SOURCE)
  add_subdirectory(${ONEPATH_SOURCE} onepath)
else()
  find_package(onepath 0.1 REQUIRED)
endif()

foreach(example estimate_beta refine_waveform)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE onepath::onepath)
endforeach()
