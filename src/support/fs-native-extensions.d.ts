// Version 1.6 has types of its own, but crashes on load under Node 20.
declare module 'fs-native-extensions' {
  export function tryLock(descriptor: number): boolean;
}
