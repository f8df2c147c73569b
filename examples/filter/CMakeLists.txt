# It links the whole catalog, as its layout comes from the command line.
add_executable(filter filter.c)
target_link_libraries(filter PRIVATE kernmill_catalog)
