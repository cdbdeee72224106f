# Builds C++ for Linux that links with Android's own libc++_shared.so, as the NDK would for a phone.
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_CXX_COMPILER_WORKS ON) # only once vendor/ has made the shim
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")

set(modules "$ENV{TENURE_DEV}/react-native/node_modules")
set(maven "$ENV{TENURE_DEV}/maven")

# Gives a target Android's C++ runtime, and the headers of JSI, Hermes, Nitro and worklets. `vendor`
# is the folder in which vendor/ is built.
function(use_android_cxx target vendor)
  set(common ${modules}/react-native/ReactCommon)
  target_compile_options(${target} PRIVATE -stdlib=libc++)
  target_include_directories(${target} SYSTEM PRIVATE
    ${vendor}/include ${vendor}/include/NitroModules ${common} ${common}/jsi ${common}/callinvoker
    ${maven}/hermes-android/prefab/modules/hermesvm/include
    ${modules}/react-native-worklets/Common/cpp)
  # As on Android, each library has an unwinder of its own, and hides it.
  target_link_options(${target} PRIVATE
    -fuse-ld=lld -nostdlib++ --rtlib=compiler-rt --unwindlib=none
    LINKER:--exclude-libs,ALL,--disable-new-dtags,--allow-shlib-undefined,-rpath,${vendor}/lib)
  target_link_libraries(${target} PRIVATE ${vendor}/lib/libc++_shared.so /usr/lib/llvm-19/lib/libunwind.a)
endfunction()
