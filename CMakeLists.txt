cmake_minimum_required(VERSION 3.20)
project(opdex LANGUAGES CXX)

include(csrc/include/opdex/kernels.cmake)
find_package(JPEG)

# csrc/cpu/NAME.cpp, with the sources in csrc/cpu/NAME/, becomes the module opdex._native.NAME.
file(GLOB families CONFIGURE_DEPENDS csrc/cpu/*.cpp)
foreach(source IN LISTS families)
  cmake_path(GET source STEM family)
  file(GLOB parts CONFIGURE_DEPENDS csrc/cpu/${family}/*.cpp)
  opdex_add_module(${family} opdex/_native ${source} ${parts})
  if(JPEG_FOUND AND family MATCHES "jpeg")
    target_compile_definitions(${family} PRIVATE OPDEX_HAVE_JPEG)
    target_link_libraries(${family} PRIVATE JPEG::JPEG)
  endif()
endforeach()

install(DIRECTORY csrc/include csrc/cuda DESTINATION opdex/csrc)
