// From main.cpp, System.cpp and Threads.cpp. index.js gives the types of those that tests use.
declare var __host: Record<string, any>
declare var ErrorUtils: { setGlobalHandler(handler: (error: unknown) => void): void }
declare var HermesInternal: { enablePromiseRejectionTracker(options: object): void }

declare module 'the-app'
// These come with no types.
declare module 'react-native/Libraries/*'
declare module 'react-native/src/*'
declare module '@react-native/metro-babel-transformer'
