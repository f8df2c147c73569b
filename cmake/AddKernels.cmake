# kernmill_add_kernels(NAME [KERNELS query...] [MANIFEST file] [TEMPLATES folder...] [ARCHS arch...]
#                      [CLI program])
# makes NAME, a static library of generated kernels. docs/building.md describes it.
include_guard(GLOBAL)

# Nothing unwinds through a kernel, and the tables would be a twentieth of its size.
set(KERNMILL_KERNEL_OPTIONS "-O2;-fno-asynchronous-unwind-tables" CACHE STRING
  "Compiler options for kernels, in every build type")

# Sets `out` to the files under `folder` that match a pattern, whatever the folder's own name.
function(_kernmill_glob out folder pattern)
  string(REGEX REPLACE "[[*?]" "[\\0]" folder "${folder}")
  file(GLOB_RECURSE files ${ARGN} "${folder}/${pattern}")
  set(${out} "${files}" PARENT_SCOPE)
endfunction()

# Makes CMake run again when a file of the depfile changes or a template folder's listing does.
function(_kernmill_track depfile)
  file(READ "${depfile}" rule)
  string(REGEX REPLACE " \\\\\n  " ";" inputs "${rule}")
  string(REGEX REPLACE "\\\\([ #])" "\\1" inputs "${inputs}")
  string(REPLACE "$$" "$" inputs "${inputs}")
  string(STRIP "${inputs}" inputs)
  list(POP_FRONT inputs)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
  foreach(folder ${ARGN})
    _kernmill_glob(listing "${folder}" *.lua CONFIGURE_DEPENDS)
    _kernmill_glob(listing "${folder}" *.in CONFIGURE_DEPENDS)
  endforeach()
endfunction()

function(_kernmill_generate name folder)
  get_property(generator GLOBAL PROPERTY KERNMILL_GENERATOR)
  get_property(data GLOBAL PROPERTY KERNMILL_DATA_FOLDER)
  set(options -o "${folder}" --name ${name} --depfile "${folder}/${name}.d")
  set(template_folders "${data}/templates")
  foreach(templates ${arg_TEMPLATES})
    get_filename_component(templates "${templates}" ABSOLUTE)
    list(APPEND template_folders "${templates}")
    list(APPEND options --templates "${templates}")
  endforeach()
  if(arg_MANIFEST)
    list(APPEND options --manifest "${arg_MANIFEST}")
  endif()
  execute_process(COMMAND "${generator}" ${options} -- ${arg_KERNELS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "kernmill_add_kernels(${name}): ${generator} failed (${failed}); see above.")
  endif()
  _kernmill_track("${folder}/${name}.d" ${template_folders})
endfunction()

function(_kernmill_add_library name)
  add_library(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
    C_STANDARD 11 C_EXTENSIONS ON POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
  target_compile_options(${name} PRIVATE ${KERNMILL_KERNEL_OPTIONS} -fno-fast-math -ffunction-sections -fdata-sections)
  target_link_libraries(${name} PUBLIC kernmill::kernmill)
endfunction()

# In a cross build, the program is made by the build machine's own compiler.
function(_kernmill_add_host_program program)
  get_property(data GLOBAL PROPERTY KERNMILL_DATA_FOLDER)
  get_property(borrowed GLOBAL PROPERTY KERNMILL_BORROWED_FOLDER)
  find_program(KERNMILL_HOST_COMPILER NAMES cc gcc clang NO_CMAKE_FIND_ROOT_PATH REQUIRED
    DOC "A C compiler for the build machine, which pins and ARCHS need in a cross build")
  get_property(runtime GLOBAL PROPERTY KERNMILL_RUNTIME_SOURCES)
  list(TRANSFORM runtime PREPEND "${data}/")
  _kernmill_glob(headers "${folder}" *.h)
  list(TRANSFORM definitions PREPEND -D)
  add_custom_command(OUTPUT "${program}" DEPENDS ${ARGN} ${headers} ${runtime} VERBATIM
    COMMAND "${KERNMILL_HOST_COMPILER}" -O0 -w -DKM_WITH_BINARIES ${definitions} "-I${data}/runtime/include"
      "-I${borrowed}" ${ARGN} ${runtime} -pthread -lm -ldl -o "${program}"
    COMMENT "Building ${name}_precompile for this machine")
endfunction()

# The catalog links twice: into a program that checks its pins and compiles its GPU kernels, and
# then, with what that wrote, into the library.
function(_kernmill_precompile name folder sources)
  get_property(data GLOBAL PROPERTY KERNMILL_DATA_FOLDER)
  _kernmill_add_library(${name}_objects OBJECT ${sources})
  target_compile_definitions(${name}_objects PRIVATE KM_WITH_BINARIES)
  set(own_sources "${data}/gen/precompile/precompile.c" "${data}/gen/precompile/pins.c")
  set(definitions KERNMILL_CATALOG=${name} KERNMILL_BINARIES=${name}_binaries)
  if(CMAKE_CROSSCOMPILING)
    set(program "${CMAKE_CURRENT_BINARY_DIR}/${name}_precompile")
    _kernmill_add_host_program("${program}" ${own_sources} ${sources})
  else()
    set(program ${name}_precompile)
    add_executable(${program} ${own_sources})
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    target_compile_definitions(${program} PRIVATE ${definitions})
    target_link_libraries(${program} PRIVATE ${name}_objects)
  endif()
  set(binaries "${CMAKE_CURRENT_BINARY_DIR}/${name}_binaries.c")
  add_custom_command(OUTPUT "${binaries}" COMMAND "${program}" "${binaries}" ${ARGN}
    DEPENDS "${program}" COMMENT "Checking the pins of ${name}, and compiling for any ARCHS" VERBATIM)
  _kernmill_add_library(${name} STATIC $<TARGET_OBJECTS:${name}_objects> "${binaries}")
endfunction()

function(_kernmill_add_cli program catalog)
  get_property(data GLOBAL PROPERTY KERNMILL_DATA_FOLDER)
  add_executable(${program} "${data}/cli/main.c")
  target_compile_definitions(${program} PRIVATE KERNMILL_CATALOG=${catalog})
  target_link_libraries(${program} PRIVATE ${catalog} kernmill::cli)
endfunction()

function(kernmill_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MANIFEST;CLI" "KERNELS;TEMPLATES;ARCHS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "kernmill_add_kernels(${name}): unexpected '${arg_UNPARSED_ARGUMENTS}'; "
      "the keywords are KERNELS, MANIFEST, TEMPLATES, ARCHS and CLI.")
  endif()
  string(REPLACE "\\;" ";" arg_KERNELS "${arg_KERNELS}")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.kernmill")
  _kernmill_generate(${name} "${folder}")

  _kernmill_glob(sources "${folder}" *.c)
  file(STRINGS "${folder}/${name}.c" pins REGEX "^ +\\.pin_count = ")
  if(arg_ARCHS OR pins)
    _kernmill_precompile(${name} "${folder}" "${sources}" ${arg_ARCHS})
  else()
    _kernmill_add_library(${name} STATIC ${sources})
  endif()
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  if(arg_CLI)
    _kernmill_add_cli(${arg_CLI} ${name})
  elseif(NOT arg_ARCHS)
    set_property(SOURCE "${folder}/${name}.c" PROPERTY COMPILE_DEFINITIONS KM_WITHOUT_EDGES)
  endif()
endfunction()
