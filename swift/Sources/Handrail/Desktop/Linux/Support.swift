#if os(Linux)
  /// A system library, opened at first use so that Handrail builds and loads on a machine without it.
  struct SharedLibrary: @unchecked Sendable {
    private let handle: UnsafeMutableRawPointer
    private let missing: Desktop.Failure

    init(_ name: String) throws {
      missing = .init("UI_HELPER_UNAVAILABLE", "\(name) is missing or too old", hint: "Run `handrail setup desktop`.")
      guard let handle = dlopen(name, RTLD_NOW | RTLD_LOCAL) else { throw missing }
      self.handle = handle
    }

    /// `Function` must be a `@convention(c)` type.
    func callAsFunction<Function>(_ name: String) throws -> Function {
      guard let symbol = dlsym(handle, name) else { throw missing }
      return unsafeBitCast(symbol, to: Function.self)
    }
  }

  typealias Raw = UnsafeMutableRawPointer
  typealias CText = UnsafePointer<CChar>

  struct Deadline {
    private let end: Double

    init(ms: UInt32) { end = Self.now + Double(ms) }

    var leftMs: Int32 { Int32(max(0, end - Self.now).whole) }
    var hasPassed: Bool { leftMs == 0 }

    private static var now: Double {
      var time = timespec()
      clock_gettime(CLOCK_MONOTONIC, &time)
      return Double(time.tv_sec) * 1000 + Double(time.tv_nsec) / 1e6
    }
  }

  func pause(ms: Int) {
    if ms > 0 { usleep(UInt32(clamping: ms * 1000)) }
  }

  /// Lends each call a connection or engine of its own, so that a stuck call holds up no other.
  /// One whose call failed is dropped, and the next call starts afresh.
  final class Pool<Item: AnyObject>: Sendable {
    private static var mostIdle: Int { 12 }
    private let idle = Locked<[(key: String, item: Item)]>([])

    func borrow<Result>(_ key: String, make: () throws -> Item, _ body: (Item) throws -> Result) throws -> Result {
      let kept = idle.withLock { idle in idle.lastIndex { $0.key == key }.map { idle.remove(at: $0).item } }
      let item = try kept ?? make()
      let result = try body(item)
      idle.withLock { $0 = ($0 + [(key, item)]).suffix(Self.mostIdle) }
      return result
    }
  }

  private final class Work {
    let body: @Sendable () -> Void
    init(_ body: @escaping @Sendable () -> Void) { self.body = body }
  }

  /// The caller joins or detaches the thread.
  func startThread(_ body: @escaping @Sendable () -> Void) -> pthread_t? {
    var thread = pthread_t()
    let work = Unmanaged.passRetained(Work(body))
    let start: @convention(c) (Raw?) -> Raw? = { work in
      if let work { Unmanaged<Work>.fromOpaque(work).takeRetainedValue().body() }
      return nil
    }
    if pthread_create(&thread, nil, start, work.toOpaque()) == 0 { return thread }
    work.release()
    return nil
  }

  extension Desktop.Rect {
    init(_ x: Int, _ y: Int, _ width: Int, _ height: Int) {
      self.init(x: Double(x), y: Double(y), width: Double(width), height: Double(height))
    }

    func overlap(_ other: Self) -> Self? {
      let (left, top) = (max(x, other.x), max(y, other.y))
      let (right, bottom) = (min(x + width, other.x + other.width), min(y + height, other.y + other.height))
      return right > left && bottom > top ? Self(x: left, y: top, width: right - left, height: bottom - top) : nil
    }

    func grown(by margin: Double) -> Self {
      Self(x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin)
    }

    /// The area that both cover, as a part of the area that either does.
    func likeness(to other: Self) -> Double {
      let both = overlap(other).map { $0.width * $0.height } ?? 0
      return both / (width * height + other.width * other.height - both)
    }

    func holds(_ point: Desktop.Point) -> Bool {
      point.x >= x && point.y >= y && point.x < x + width && point.y < y + height
    }
  }
#endif
