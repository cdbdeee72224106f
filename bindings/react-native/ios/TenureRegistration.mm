// A class, since CocoaPods has the linker keep every class in a static library, and nothing else.
#import <objc/NSObject.h>

#include "../cpp/Platform.hpp"

@interface TenureRegistration : NSObject
@end

@implementation TenureRegistration

+ (void)load {
  tenure::registerModule();
}

@end
