package dev.tenure;

import com.facebook.react.BaseReactPackage;
import com.facebook.react.bridge.NativeModule;
import com.facebook.react.bridge.ReactApplicationContext;
import com.facebook.react.module.model.ReactModuleInfoProvider;
import java.util.Collections;

/** What autolinking looks for. It only loads the library, which registers itself with Nitro. */
public final class TenurePackage extends BaseReactPackage {
  static {
    System.loadLibrary("TenureNitro");
  }

  @Override
  public NativeModule getModule(String name, ReactApplicationContext context) {
    return null;
  }

  @Override
  public ReactModuleInfoProvider getReactModuleInfoProvider() {
    return Collections::emptyMap;
  }
}
