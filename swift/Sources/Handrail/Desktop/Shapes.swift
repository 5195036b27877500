// The passes over every pixel that finding text needs. ffi/shapes.ts says what the results mean.

/// Fills `strength` with how far each pixel's colour is from that of the next one to the right or below.
@_cdecl("handrail_edges")
public func findEdges(
  pixels: UnsafeRawPointer?, length: Int, width: Int, strength: UnsafeMutablePointer<UInt8>?, count: Int
) -> Int32 {
  guard let pixels, let strength, rows(count, width) != nil, length == count * 4 else { return -EINVAL }
  let pixel = { (at: Int) in pixels.loadUnaligned(fromByteOffset: at &* 4, as: UInt32.self) }
  let apart = { (a: UInt32, b: UInt32) -> UInt8 in
    let channel = { (shift: UInt32) in abs(Int(a >> shift & 255) - Int(b >> shift & 255)) }
    return UInt8(truncatingIfNeeded: max(channel(0), channel(8), channel(16)))
  }
  for first in stride(from: 0, to: count, by: width) {
    let (last, down) = (first + width - 1, first + width < count ? width : 0)
    for at in first..<last {
      let (here, right, below) = (pixel(at), pixel(at &+ 1), pixel(at &+ down))
      strength[at] = here == right && here == below ? 0 : max(apart(here, right), apart(here, below))
    }
    strength[last] = apart(pixel(last), pixel(last + down))
  }
  return 0
}

/// Erases the upright strokes, or else the level ones, of at least `length` pixels whose strength reaches `least`.
@_cdecl("handrail_erase_strokes")
public func eraseStrokes(
  strength: UnsafeMutablePointer<UInt8>?, count: Int, width: Int, least: UInt8, upright: Bool, length: Int32
) -> Int32 {
  guard let strength, let height = rows(count, width), length > 0 else { return -EINVAL }
  let (along, across, reach, lanes) = upright ? (width, 1, height, width) : (1, width, width, height)
  // Each such stroke crosses one of these rows or columns.
  for crossing in stride(from: 0, to: reach, by: Int(length)) {
    for lane in 0..<lanes where strength[lane * across + crossing * along] >= least {
      let place = { (step: Int) in lane * across + step * along }
      var (first, last) = (crossing, crossing)
      let isDrawn = { (step: Int) in (0..<reach).contains(step) && strength[place(step)] >= least }
      let extend = { (gap: Int) in
        while let step = (1...gap + 1).first(where: { isDrawn(first - $0) }) { first -= step }
        while let step = (1...gap + 1).first(where: { isDrawn(last + $0) }) { last += step }
      }
      extend(0)
      if last - first + 1 < length { continue }
      // A letter's tail leaves a gap where it meets its own colour.
      if !upright { extend(6) }
      // A stroke has an edge on each side, and a letter that touches it breaks the second.
      for step in first...last {
        (strength[place(step)], strength[min(place(step) + across, count - 1)]) = (0, 0)
      }
    }
  }
  return 0
}

/// Finds the connected sets of pixels whose strength reaches `least` or, with `between`, of the others. Writes six
/// numbers for each that is at least `lowest` high, and gives how many. If they do not all fit, the largest are kept.
@_cdecl("handrail_blobs")
public func findBlobs(
  strength: UnsafePointer<UInt8>?, count: Int, width: Int, least: UInt8, between: Bool, lowest: Int32,
  numbers: UnsafeMutableRawPointer?, capacity: Int
) -> Int32 {
  guard let strength, let numbers, let height = rows(count, width), capacity >= 0 else { return -EINVAL }
  var runs = Runs(reach: between ? 0 : 1)
  for y in 0..<height {
    let row = strength + y * width
    var x = 0
    while x < width {
      let (start, isEdge) = (x, row[x] >= least)
      // Most of a screen has no edge at all.
      while !isEdge, x + 16 <= width, UnsafeRawPointer(row + x).loadUnaligned(as: SIMD16<UInt8>.self).max() < least {
        x += 16
      }
      while x < width, (row[x] >= least) == isEdge { x += 1 }
      if isEdge != between { runs.add(Int32(start), Int32(x), Int32(y)) }
    }
  }
  var blobs = runs.blobs().filter { $0.bottom - $0.top >= lowest }.map { blob in
    (blob.left, blob.top, blob.right - blob.left, blob.bottom - blob.top, blob.count, blob.hull)
  }
  let size = 6 * MemoryLayout<Int32>.size
  if blobs.count > capacity / size { blobs = Array(blobs.sorted { $0.2 * $0.3 > $1.2 * $1.3 }.prefix(capacity / size)) }
  if !blobs.isEmpty { numbers.copyMemory(from: blobs, byteCount: blobs.count * size) }
  return Int32(blobs.count)
}

private func rows(_ count: Int, _ width: Int) -> Int? {
  width > 0 && count % width == 0 && Pixels.fits(width, count / width) ? count / width : nil
}

/// Stretches of rows, added in the picture's order, and joined where they touch.
private struct Runs {
  struct Blob {
    var left, top, right, bottom, lastEnd: Int32
    var count: Int32 = 0
    var hull: Int32 = 0
  }

  /// Strokes join at corners, and so the flat areas between them must not.
  private let reach: Int32
  /// A parent comes before its children.
  private var all: [(start: Int32, end: Int32, y: Int32, parent: Int32)] = []
  private var above = 0

  init(reach: Int32) { self.reach = reach }

  mutating func add(_ start: Int32, _ end: Int32, _ y: Int32) {
    let new = all.count
    all.append((start, end, y, Int32(new)))
    while all[above].y < y - 1 || (all[above].y < y && all[above].end + reach <= start) { above += 1 }
    var other = above
    while all[other].y < y, all[other].start < end + reach {
      let (a, b) = (root(new), root(other))
      all[max(a, b)].parent = Int32(min(a, b))
      other += 1
    }
  }

  private mutating func root(_ run: Int) -> Int {
    var run = run
    while all[run].parent != run {
      all[run].parent = all[Int(all[run].parent)].parent
      run = Int(all[run].parent)
    }
    return run
  }

  func blobs() -> [Blob] {
    var blobs: [Blob] = []
    var owners = [Int32](repeating: 0, count: all.count)
    for (place, (start, end, y, parent)) in all.enumerated() {
      owners[place] = parent == place ? Int32(blobs.count) : owners[Int(parent)]
      if parent == place { blobs.append(Blob(left: start, top: y, right: end, bottom: y, lastEnd: start)) }
      var blob = blobs[Int(owners[place])]
      blob.hull += end - (y < blob.bottom ? blob.lastEnd : start)
      blob.count += end - start
      (blob.left, blob.right, blob.bottom, blob.lastEnd) = (min(blob.left, start), max(blob.right, end), y + 1, end)
      blobs[Int(owners[place])] = blob
    }
    return blobs
  }
}
