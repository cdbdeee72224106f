foreach(page lifetimes memory names)
  include_example(system_manual ${page})
endforeach()
