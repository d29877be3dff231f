# What `cmake --install` puts in place.
include(GNUInstallDirs)

add_custom_command(TARGET mtjoin-master POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink mtjoin-master mtjoin
                   WORKING_DIRECTORY ${PROJECT_BINARY_DIR} VERBATIM)

install(TARGETS mtjoin-master mtjoin-worker)
install(FILES ${PROJECT_BINARY_DIR}/mtjoin DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES deploy/systemd/mtjoin-worker.service DESTINATION lib/systemd/system)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

add_executable(describe deploy/packaging/describe.c deploy/packaging/completions.c deploy/packaging/man_page.c)
target_link_libraries(describe PRIVATE master)

# Writes share/PATH in the build folder from a program's option table, and installs it.
function(describe program format path)
  set(output ${PROJECT_BINARY_DIR}/share/${path})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  string(REGEX REPLACE "\\.gz$" "" plain ${output})
  if(NOT plain STREQUAL output)
    set(compress COMMAND gzip -9nf ${plain})
  endif()
  add_custom_command(OUTPUT ${output} COMMAND describe ${program} ${format} ${plain} ${compress}
                     DEPENDS describe VERBATIM)
  target_sources(descriptions PRIVATE ${output})
  install(FILES ${output} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

add_custom_target(descriptions ALL)
foreach(program mtjoin mtjoin-master mtjoin-worker)
  describe(${program} man man/man1/${program}.1.gz)
  describe(${program} bash bash-completion/completions/${program})
  describe(${program} zsh zsh/site-functions/_${program})
  describe(${program} fish fish/vendor_completions.d/${program}.fish)
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/deb.cmake)
