# Installation and packages. Every path in them is relative, so an installed tree can move.
include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/kernmill")

# The generator looks for share/kernmill beside bin, so these two names are fixed.
set(programs kernmill)
if(TARGET kernmill-gen)
  list(APPEND programs kernmill-gen)
endif()
install(TARGETS ${programs} DESTINATION bin)
install(DIRECTORY gen/lua gen/precompile gen/writers DESTINATION share/kernmill/gen)
install(DIRECTORY runtime templates DESTINATION share/kernmill)
# The generator takes only these, so what an older release left in the prefix does no harm.
file(GLOB_RECURSE data_files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" runtime/* templates/*)
list(JOIN data_files "\n" listing)
file(WRITE "${PROJECT_BINARY_DIR}/package/files.txt" "${listing}\n")
install(FILES "${PROJECT_BINARY_DIR}/package/files.txt" DESTINATION share/kernmill)
install(FILES cli/main.c cli/cli.h DESTINATION share/kernmill/cli)
install(FILES "${KERNMILL_XXHASH_INCLUDE_DIR}/xxhash.h" DESTINATION share/kernmill/borrowed)

install(TARGETS kernmill_static kernmill_shared kernmill_cli EXPORT kernmill)
install(DIRECTORY runtime/include/ TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/kernmill_catalog.kernmill/kernmill_names.h" TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)

install(EXPORT kernmill NAMESPACE kernmill:: FILE kernmillTargets.cmake DESTINATION "${package_folder}")
configure_package_config_file(cmake/kernmillConfig.cmake.in package/kernmillConfig.cmake
  INSTALL_DESTINATION "${package_folder}")
write_basic_package_version_file(package/kernmillConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/AddKernels.cmake "${PROJECT_BINARY_DIR}/package/kernmillConfig.cmake"
  "${PROJECT_BINARY_DIR}/package/kernmillConfigVersion.cmake" DESTINATION "${package_folder}")

file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
configure_file(cmake/kernmill.pc.in package/kernmill.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/package/kernmill.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(NOT CMAKE_CROSSCOMPILING)
  foreach(program ${programs})
    set(page "${PROJECT_BINARY_DIR}/package/${program}.1")
    add_custom_command(OUTPUT "${page}" DEPENDS ${program} cmake/ManPage.cmake VERBATIM
      COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:${program}>" "-DPAGE=${page}"
        "-DVERSION=${PROJECT_VERSION}" -P "${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake")
    add_custom_target(${program}-manual ALL DEPENDS "${page}")
    install(FILES "${page}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  endforeach()
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The kernmill project")
set(CPACK_PACKAGE_DESCRIPTION "Expands layouts and data types into kernels, and runs them by name.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "/build[^/.]*/")
include(CPack)
