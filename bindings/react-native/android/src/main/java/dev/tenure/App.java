package dev.tenure;

import android.content.ComponentCallbacks2;
import android.content.Context;
import android.content.res.AssetFileDescriptor;
import android.content.res.Configuration;
import android.content.res.Resources;
import android.net.Uri;
import android.os.ParcelFileDescriptor;
import com.facebook.react.bridge.ReactApplicationContext;
import com.margelo.nitro.NitroModules;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** What Platform.cpp needs of the app. Any thread may call it, once JavaScript has Nitro. */
final class App {
  private App() {}

  private static Context context() {
    return NitroModules.getApplicationContext().getApplicationContext();
  }

  static String cacheFolder() {
    return new File(context().getCacheDir(), "tenure").getPath();
  }

  /** Gives a descriptor, which the caller closes, an offset, and a length or -1 for the rest. */
  static long[] open(String uri) throws IOException {
    try (AssetFileDescriptor part = find(uri)) {
      int descriptor = part.getParcelFileDescriptor().dup().detachFd();
      return new long[] {descriptor, part.getStartOffset(), part.getLength()};
    }
  }

  private static AssetFileDescriptor find(String uri) throws IOException {
    String asset = uri.replaceFirst("^(asset:/+|file:///android_asset/)", "");
    if (!asset.equals(uri)) {
      return findAsset(Uri.decode(asset));
    }
    if (!uri.startsWith("content://")) {
      return findRawResource(uri);
    }
    AssetFileDescriptor part =
        context().getContentResolver().openAssetFileDescriptor(Uri.parse(uri), "r");
    if (part == null) {
      throw new FileNotFoundException("The provider of " + uri + " is not running.");
    }
    return part;
  }

  private static AssetFileDescriptor findAsset(String path) throws IOException {
    try {
      return context().getAssets().openFd(path);
    } catch (FileNotFoundException compressedOrMissing) {
      return unpack(context().getAssets().open(path));
    }
  }

  private static AssetFileDescriptor findRawResource(String name) throws IOException {
    Resources resources = context().getResources();
    int id = resources.getIdentifier(name, "raw", context().getPackageName());
    if (id == 0) {
      throw new FileNotFoundException(
          "The app has no raw resource \"" + name + "\". Give a require()d model, a path or a URL.");
    }
    try {
      return resources.openRawResourceFd(id);
    } catch (Resources.NotFoundException compressed) {
      return unpack(resources.openRawResource(id));
    }
  }

  /** Into a file with no name, which goes with its model. Gradle never compresses a .tflite. */
  private static AssetFileDescriptor unpack(InputStream packed) throws IOException {
    try (InputStream from = packed) {
      File file = File.createTempFile("tenure", null, context().getCacheDir());
      try (OutputStream to = new FileOutputStream(file)) {
        byte[] chunk = new byte[1 << 16];
        for (int length; (length = from.read(chunk)) >= 0; ) {
          to.write(chunk, 0, length);
        }
        return new AssetFileDescriptor(
            ParcelFileDescriptor.open(file, ParcelFileDescriptor.MODE_READ_ONLY), 0, file.length());
      } finally {
        file.delete();
      }
    }
  }

  /** React Native itself sends AppState's memoryWarning only on iOS. */
  static void sendMemoryWarnings() {
    context()
        .registerComponentCallbacks(
            new ComponentCallbacks2() {
              @Override
              @SuppressWarnings("deprecation") // the levels for a running app ended with Android 13
              public void onTrimMemory(int level) {
                if (level >= TRIM_MEMORY_RUNNING_LOW && level != TRIM_MEMORY_UI_HIDDEN) {
                  warn();
                }
              }

              @Override
              @SuppressWarnings("deprecation")
              public void onLowMemory() {
                warn();
              }

              @Override
              public void onConfigurationChanged(Configuration configuration) {}
            });
  }

  private static void warn() {
    ReactApplicationContext react = NitroModules.getApplicationContext(); // new after a reload
    if (react != null && react.hasActiveReactInstance()) {
      react.emitDeviceEvent("memoryWarning", null);
    }
  }
}
