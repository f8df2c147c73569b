# libkernmill: kernmill::kernmill is the static library and kernmill::shared the shared one.
include("${CMAKE_CURRENT_LIST_DIR}/Sources.cmake")
include(GNUInstallDirs)

find_package(Threads REQUIRED)
find_package(OpenMP QUIET COMPONENTS C)
kernmill_borrow(KERNMILL_OPENCL_INCLUDE_DIR CL/cl.h CL)

set(runtime_libraries Threads::Threads m ${CMAKE_DL_LIBS})
add_library(kernmill_objects OBJECT ${runtime_sources})
set_target_properties(kernmill_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(kernmill_objects PRIVATE runtime/include)
target_include_directories(kernmill_objects SYSTEM PRIVATE "${borrowed_headers}")
target_compile_options(kernmill_objects PRIVATE $<$<CONFIG:>:-O2> -fno-fast-math
  -fno-asynchronous-unwind-tables -ffunction-sections -fdata-sections)
# No plan runs these, and every program carries them.
set(cold_sources choose error job names offers os_files os_libraries os_threads pin plan post problem problem_print
  problem_struct query request span steps text tuning)
list(TRANSFORM cold_sources REPLACE ".+" "${kernmill_root}/runtime/\\0.c")
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)

if(OpenMP_C_FOUND)
  list(APPEND runtime_libraries OpenMP::OpenMP_C)
  set(back_ends "c (threads by OpenMP)")
else()
  set(back_ends "c (no OpenMP: one thread, or the caller's parallel-for)")
endif()
string(APPEND back_ends ", hip (loaded at run time)")
if(KERNMILL_OPENCL_INCLUDE_DIR)
  target_compile_definitions(kernmill_objects PRIVATE KM_WITH_OPENCL=1)
  string(APPEND back_ends ", opencl (loaded at run time)")
else()
  string(APPEND back_ends "; no opencl, for want of CL/cl.h")
endif()
message(STATUS "kernmill back ends: ${back_ends}")
target_link_libraries(kernmill_objects PRIVATE ${runtime_libraries})

add_library(kernmill_static STATIC $<TARGET_OBJECTS:kernmill_objects>)
add_library(kernmill_shared SHARED $<TARGET_OBJECTS:kernmill_objects>)
add_library(kernmill::kernmill ALIAS kernmill_static)
add_library(kernmill::shared ALIAS kernmill_shared)
set_target_properties(kernmill_static PROPERTIES OUTPUT_NAME kernmill EXPORT_NAME kernmill)
set_target_properties(kernmill_shared PROPERTIES OUTPUT_NAME kernmill EXPORT_NAME shared
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(kernmill_static PUBLIC m PRIVATE ${runtime_libraries})
# A program then keeps only the back ends and calls that it can reach.
target_link_options(kernmill_static INTERFACE $<$<PLATFORM_ID:Linux,Android>:LINKER:--gc-sections>)
target_link_libraries(kernmill_shared PUBLIC m PRIVATE ${runtime_libraries})
foreach(library kernmill_static kernmill_shared)
  target_include_directories(${library} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
endforeach()
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(kernmill_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
