add_library(simulation OBJECT main.c workers.c clock.c driver.c judge.c judge_pace.c)

add_executable(scheduler_sim)
target_link_libraries(scheduler_sim PRIVATE simulation master)
add_test(NAME scheduler_sim COMMAND scheduler_sim)
set_tests_properties(scheduler_sim PROPERTIES TIMEOUT 300)

add_executable(scheduler_sim_double_commit double_commit.c)
target_link_libraries(scheduler_sim_double_commit PRIVATE simulation master)
target_link_options(scheduler_sim_double_commit PRIVATE LINKER:--wrap=unit_set_has)
add_test(NAME scheduler_sim_double_commit COMMAND scheduler_sim_double_commit)
set_tests_properties(scheduler_sim_double_commit PROPERTIES
  TIMEOUT 300 PASS_REGULAR_EXPRESSION "failed: a unit is committed twice\n.* seed .*: [0-9]+")
