#if os(Linux)
  /// Dark ink on white, which is what Tesseract was trained on.
  struct GrayImage {
    private static let lineHeight = 30.0
    /// The network's time goes with a line's width. English reads as well this much narrower, and no more.
    private static let narrowing = 0.9
    private static let margin = 8
    /// A line comes with two pixels around its edges, which start a pixel before its ink.
    private static let bandInset = 3
    /// Another letter, or even a comma for a full stop, changes some pixel by several times this.
    private static let mostNoise = 16

    var width, height: Int
    var values: [UInt8]

    init(_ pixels: Pixels, _ area: Desktop.Rect) {
      let (left, top) = (Int(area.x), Int(area.y))
      (width, height) = (max(Int(area.width), 1), max(Int(area.height), 1))
      values = [UInt8](repeating: 0, count: width * height)
      for y in 0..<height {
        for x in 0..<width {
          let at = ((top + y) * pixels.width + left + x) * 4
          let (blue, green, red) = (Int(pixels.bytes[at]), Int(pixels.bytes[at + 1]), Int(pixels.bytes[at + 2]))
          values[y * width + x] = UInt8((blue * 29 + green * 150 + red * 77) >> 8)
        }
      }
    }

    /// Selected text is found with its band of colour, and with a margin outside that.
    func withinBand() -> GrayImage {
      let inset = Self.bandInset
      guard height > 4 * inset, width > 2 * height else { return self }
      let row = { (y: Int) in values[y * width + inset..<(y + 1) * width - inset] }
      let rim = row(inset) + row(height - inset - 1)
      let band = Int(rim.sorted()[rim.count / 2])
      let isBand = { (value: UInt8) in abs(Int(value) - band) <= Self.mostNoise }
      guard rim.count(where: isBand) * 10 >= rim.count * 9, !row(0).contains(where: isBand) else { return self }
      var inner = self
      (inner.width, inner.height) = (width - 2 * inset, height - 2 * inset)
      inner.values = (inset..<height - inset).flatMap(row)
      return inner
    }

    /// One line, of any colours, as black on white.
    func atFullContrast() -> GrayImage {
      let edge = (values.prefix(width) + values.suffix(width)).sorted()
      let paper = Int(edge[edge.count / 2])
      let (darkest, lightest) = (Int(values.min() ?? 0), Int(values.max() ?? 255))
      let span = paper - darkest >= lightest - paper ? min(darkest - paper, -1) : lightest - paper
      var line = self
      line.values = values.map { UInt8(clamping: 255 - 255 * (Int($0) - paper) / span) }
      return line
    }

    /// Whether two lines at full contrast differ by no more than rounding and a change of colours explain.
    func resembles(_ other: GrayImage) -> Bool {
      width == other.width && values.elementsEqual(other.values) { abs(Int($0) - Int($1)) <= Self.mostNoise }
    }

    /// With a margin, at the height that reads best.
    func asLine(narrowed: Bool) -> GrayImage {
      let scale = min(Self.lineHeight / Double(height), 3, 16000 / Double(width))
      let stretch = narrowed ? scale * Self.narrowing : scale
      let (across, down) = (max((Double(width) * stretch).whole, 1), max((Double(height) * scale).whole, 1))
      var line = self
      (line.width, line.height) = (across + 2 * Self.margin, down + 2 * Self.margin)
      line.values = [UInt8](repeating: 255, count: line.width * line.height)
      for y in 0..<down {
        for x in 0..<across {
          let value = sample((Double(x) + 0.5) / stretch - 0.5, (Double(y) + 0.5) / scale - 0.5)
          line.values[(y + Self.margin) * line.width + x + Self.margin] = UInt8(value + 0.5)
        }
      }
      return line
    }

    private func sample(_ x: Double, _ y: Double) -> Double {
      let (x, y) = (min(max(x, 0), Double(width - 1)), min(max(y, 0), Double(height - 1)))
      let (left, top) = (Int(x), Int(y))
      let row = { (row: Int) -> Double in
        let (first, second) = (
          Double(values[row * width + left]), Double(values[row * width + min(left + 1, width - 1)])
        )
        return first + (second - first) * (x - Double(left))
      }
      return row(top) + (row(min(top + 1, height - 1)) - row(top)) * (y - Double(top))
    }
  }
#endif
