add_executable(fuzz-seeds seeds.c)
target_link_libraries(fuzz-seeds PRIVATE proto)

# Only ./run asks for libFuzzer. Other builds compile the targets, so that they meet the warnings and linters.
foreach(target scanner message batch parquet_footer parquet_pages)
  if(MTJOIN_SANITIZE MATCHES "fuzzer")
    add_executable(fuzz-${target} ${target}.c)
    target_link_options(fuzz-${target} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${target} OBJECT ${target}.c)
  endif()
  target_link_libraries(fuzz-${target} PRIVATE worker)
endforeach()
