cmake_minimum_required(VERSION 3.20)
project(opdex LANGUAGES CXX)

include(csrc/include/opdex/kernels.cmake)
find_package(JPEG)
if(NOT JPEG_FOUND)
  message(FATAL_ERROR "opdex needs the headers of libjpeg-turbo. Install them with one of:\n"
    "  apt install libjpeg-dev\n  dnf install libjpeg-turbo-devel\n  brew install jpeg-turbo\n"
    "The doc tools alone need none: pip install . -C wheel.cmake=false")
endif()

# The strided copy serves several modules, and is compiled once.
file(GLOB move_sources CONFIGURE_DEPENDS csrc/primitives/move/*.cpp)
add_library(move OBJECT ${move_sources})
set_target_properties(move PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
opdex_compile_kernels(move)

# A seed's draws, a map's points and a fused expression must not depend on fused multiply-add.
set_source_files_properties(csrc/ops/random.cpp csrc/ops/displacement_maps.cpp csrc/primitives/pointwise/loops.cpp
  PROPERTIES COMPILE_OPTIONS -ffp-contract=off)

# The sources in csrc/NAME become the module opdex._native.NAME.
foreach(name core primitives codecs formats ops)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS csrc/${name}/*.cpp)
  list(REMOVE_ITEM sources ${move_sources})
  opdex_add_module(${name} opdex/_native ${sources})
endforeach()
foreach(name primitives formats ops)
  target_link_libraries(${name} PRIVATE move)
endforeach()
target_link_libraries(codecs PRIVATE JPEG::JPEG)

# Plugins include the headers, and CUDA is compiled where it runs.
install(DIRECTORY csrc/include csrc/primitives csrc/ops DESTINATION opdex/csrc)
