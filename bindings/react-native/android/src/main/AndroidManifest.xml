<manifest xmlns:android="http://schemas.android.com/apk/res/android">
  <application>
    <!-- From Android 12, the GPU delegate finds OpenCL only if the app names it. -->
    <uses-native-library android:name="libOpenCL.so" android:required="false" />
    <uses-native-library android:name="libOpenCL-pixel.so" android:required="false" />
    <uses-native-library android:name="libGLES_mali.so" android:required="false" />
    <uses-native-library android:name="libPVROCL.so" android:required="false" />
  </application>
</manifest>
