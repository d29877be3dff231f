pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB test_sources CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE master PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

target_compile_definitions(message_test PRIVATE GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/unit/golden")

# The benchmark builds these for itself. Here they meet the same warnings and linters as the rest.
foreach(tool generate digest)
  add_executable(bench-${tool} bench/${tool}.c)
  target_link_libraries(bench-${tool} PRIVATE m)
endforeach()

# So do the tests that preload this.
add_library(saboteur MODULE e2e/saboteur.c)

add_subdirectory(sim)
add_subdirectory(fuzz)
