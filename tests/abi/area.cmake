add_library(dlpack_abi OBJECT abi/dlpack.c)
tenure_internal(dlpack_abi PRIVATE)
target_include_directories(dlpack_abi SYSTEM PRIVATE $ENV{TENURE_DEV}/conda/dlpack/include)

if(NOT TENURE_SANITIZE)
  add_test(NAME abi_public COMMAND $ENV{TENURE_DEV}/venv/bin/python
           ${CMAKE_CURRENT_LIST_DIR}/public.py $<TARGET_FILE:tenure>)
endif()
