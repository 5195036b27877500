// The ABI is numbers and caller-owned buffers. A buffer travels as a pointer and a length, and an empty one may
// be null. A result below zero is a negated errno. No argument may trap.

#if canImport(Darwin)
  @_exported import Darwin
#else
  @_exported import Glibc
#endif

/// Copies a caller's buffer.
func bytes(_ pointer: UnsafePointer<UInt8>?, _ length: Int) -> [UInt8] {
  guard let pointer, length > 0 else { return [] }
  return Array(UnsafeBufferPointer(start: pointer, count: length))
}

/// Makes a value of each NUL-terminated field of a buffer. Gives nil if the last field is not terminated.
private func split<Field>(
  _ pointer: UnsafePointer<UInt8>?, _ length: Int, _ make: (UnsafePointer<UInt8>, Int) -> Field
) -> [Field]? {
  guard let pointer, length > 0 else { return [] }
  guard pointer[length - 1] == 0 else { return nil }
  var parts: [Field] = []
  var start = 0
  for end in 0..<length where pointer[end] == 0 {
    parts.append(make(pointer + start, end - start))
    start = end + 1
  }
  return parts
}

/// Copies a buffer's fields.
func fields(_ pointer: UnsafePointer<UInt8>?, _ length: Int) -> [[UInt8]]? {
  split(pointer, length, bytes)
}

/// A buffer's fields in place, and then nil, as `exec` takes them. Only for a call on the caller's own thread.
func cStrings(_ pointer: UnsafePointer<UInt8>?, _ length: Int) -> [UnsafeMutablePointer<CChar>?]? {
  split(pointer, length) { field, _ in UnsafeMutablePointer<CChar>(OpaquePointer(field)) }.map { $0 + [nil] }
}

/// Repeats a system call that a signal interrupted. Gives its result, or the negated errno.
func systemCall<Result: SignedInteger>(_ call: () -> Result) -> Result {
  while true {
    let result = call()
    if result >= 0 { return result }
    if errno != EINTR { return -Result(errno) }
  }
}

/// State that calls from several threads share. `Synchronization.Mutex` would need macOS 15.
final class Locked<Value>: @unchecked Sendable {
  private let mutex = UnsafeMutablePointer<pthread_mutex_t>.allocate(capacity: 1)
  private var value: Value

  init(_ value: Value) {
    self.value = value
    pthread_mutex_init(mutex, nil)
  }

  deinit {
    pthread_mutex_destroy(mutex)
    mutex.deallocate()
  }

  func withLock<Result>(_ body: (inout Value) -> Result) -> Result {
    pthread_mutex_lock(mutex)
    defer { pthread_mutex_unlock(mutex) }
    return body(&value)
  }
}
