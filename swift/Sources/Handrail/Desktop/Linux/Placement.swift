#if os(Linux)
  /// Turns a toolkit's coordinates into the screen's. GTK counts in unscaled units, and GTK 4 from its window's corner.
  struct Placement {
    private static let scales: [Double] = [1, 2, 1.25, 1.5, 1.75, 3]

    private(set) var window: XWindow?
    private var scale = 1.0
    private var origin = Desktop.Point(x: 0, y: 0)

    init() {}

    /// Finds the X window, and the scale, that best explain what a top-level element says of itself.
    init(extents: Desktop.Rect, title: String, relative: Bool, among windows: [XWindow]) {
      var least = Double.infinity
      for window in windows {
        // What the app draws, less its shadow.
        let inner = window.client.overlap(window.listed.frame) ?? window.client
        for box in relative ? [inner] : [window.listed.frame, window.client] {
          for scale in Self.scales + (relative ? [] : [Self.oddScale(from: extents, to: box)]) {
            var error = abs(extents.width * scale - box.width) + abs(extents.height * scale - box.height)
            if !relative { error += abs(extents.x * scale - box.x) + abs(extents.y * scale - box.y) }
            // Some odd scale brings any box near another, so one counts only if it fits to within rounding.
            if !Self.scales.contains(scale), error > 4 * scale + 2 { continue }
            if window.listed.title != title { error += 8 }
            guard error < least, error < (box.width + box.height) / 5 else { continue }
            (least, self.window, self.scale) = (error, window, scale)
            if relative { origin = .init(x: box.x - extents.x * scale, y: box.y - extents.y * scale) }
          }
        }
      }
    }

    /// Qt scales by any whole number of dots to the inch, over 96.
    private static func oddScale(from extents: Desktop.Rect, to box: Desktop.Rect) -> Double {
      let reach = { (rect: Desktop.Rect) in abs(rect.x) + abs(rect.y) + rect.width + rect.height }
      return max(0.5, (96 * reach(box) / reach(extents)).rounded() / 96)
    }

    func onScreen(_ box: Desktop.Rect) -> Desktop.Rect {
      .init(
        x: origin.x + box.x * scale, y: origin.y + box.y * scale, width: box.width * scale, height: box.height * scale)
    }

    func inToolkit(_ point: Desktop.Point) -> (x: Int, y: Int) {
      (((point.x - origin.x) / scale).whole, ((point.y - origin.y) / scale).whole)
    }
  }
#endif
