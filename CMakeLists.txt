cmake_minimum_required(VERSION 3.20)
project(opdex LANGUAGES CXX)

find_package(JPEG)
if(JPEG_FOUND)
  # Unlike CMake's checks, try_compile runs again in the next build.
  file(WRITE ${CMAKE_BINARY_DIR}/is_turbo.cpp [[
    #include <cstdio>
    #include <jpeglib.h>
    static_assert(LIBJPEG_TURBO_VERSION_NUMBER >= 2000000, "");
    int main() { return jpeg_skip_scanlines(nullptr, 0); }
  ]])
  try_compile(IS_TURBO ${CMAKE_BINARY_DIR} ${CMAKE_BINARY_DIR}/is_turbo.cpp LINK_LIBRARIES JPEG::JPEG)
  set(found "The headers in ${JPEG_INCLUDE_DIR}, or the library ${JPEG_LIBRARY}, are older or of another libjpeg. ")
endif()
if(NOT JPEG_FOUND OR NOT IS_TURBO)
  foreach(path JPEG_INCLUDE_DIR JPEG_LIBRARY_RELEASE)
    unset(${path} CACHE)
  endforeach()
  message(FATAL_ERROR "opdex needs libjpeg-turbo 2 or later, with its headers. ${found}Install it with one of:\n"
    "  apt install libjpeg-dev\n  dnf install libjpeg-turbo-devel\n  brew install jpeg-turbo\n"
    "  conda install -c conda-forge libjpeg-turbo\n"
    "To choose among several, set CMAKE_PREFIX_PATH to the folder that it is installed in.\n"
    "The doc tools alone need none: pip install . -C wheel.cmake=false")
endif()
include(csrc/include/opdex/kernels.cmake)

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
# A pixel must round alike whichever loop makes it. Tuned for some processors, as newer versions are by default, GCC
# would leave the multiply-adds of some loops unfused.
target_compile_options(primitives PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>)

# Plugins include the headers, and CUDA is compiled where it runs.
install(DIRECTORY csrc/include csrc/primitives csrc/ops DESTINATION opdex/csrc)
