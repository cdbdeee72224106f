cmake_minimum_required(VERSION 3.18)
project(TenureNitro LANGUAGES C CXX)

add_subdirectory(../../.. core EXCLUDE_FROM_ALL)
target_compile_options(tenure_objects PRIVATE -O2) # in an app's debug build too

# Gradle makes these packages from the app's dependencies.
find_package(fbjni REQUIRED CONFIG)
find_package(ReactAndroid REQUIRED CONFIG)
find_package(react-native-nitro-modules REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS ../cpp/*.cpp src/main/cpp/*.cpp)
add_library(TenureNitro SHARED ${sources})
target_compile_features(TenureNitro PRIVATE cxx_std_20)
target_compile_options(TenureNitro PRIVATE -fexceptions -frtti)
target_include_directories(TenureNitro PRIVATE ../cpp)
target_link_libraries(TenureNitro PRIVATE tenure_static fbjni::fbjni ReactAndroid::jsi
                      react-native-nitro-modules::NitroModules log ${CMAKE_DL_LIBS})
# Google Play requires pages of 16 KB, which the NDK gives by itself only from version 28.
target_link_options(TenureNitro PRIVATE LINKER:-z,max-page-size=16384)
