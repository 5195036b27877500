#if os(Linux)
  import HandrailShims

  private struct LibTesseract: @unchecked Sendable {
    typealias Number = UnsafeMutablePointer<Int32>
    static let shared = Result {
      shim_trim_tesseract()
      return try LibTesseract(SharedLibrary("libtesseract.so.5"))
    }

    let create: @convention(c) () -> Raw?
    let delete, deleteText, deleteIterator: @convention(c) (Raw) -> Void
    let start: @convention(c) (Raw, CText?, CText, Int32) -> Int32
    let setVariable: @convention(c) (Raw, CText, CText) -> Int32
    let setMode, setResolution: @convention(c) (Raw, Int32) -> Void
    let setImage: @convention(c) (Raw, UnsafePointer<UInt8>, Int32, Int32, Int32, Int32) -> Void
    let recognize: @convention(c) (Raw, Raw?) -> Int32
    let iterator: @convention(c) (Raw) -> Raw?
    let text: @convention(c) (Raw, Int32) -> UnsafeMutablePointer<CChar>?
    let confidence: @convention(c) (Raw, Int32) -> Float
    let box: @convention(c) (Raw, Int32, Number, Number, Number, Number) -> Int32
    let advance: @convention(c) (Raw, Int32) -> Int32
    let isWord: @convention(c) (Raw, CText) -> Int32
    let limitNesting: (@convention(c) (Int32) -> Void)?

    init(_ library: SharedLibrary) throws {
      create = try library("TessBaseAPICreate")
      delete = try library("TessBaseAPIDelete")
      deleteText = try library("TessDeleteText")
      deleteIterator = try library("TessResultIteratorDelete")
      start = try library("TessBaseAPIInit2")
      setVariable = try library("TessBaseAPISetVariable")
      setMode = try library("TessBaseAPISetPageSegMode")
      setResolution = try library("TessBaseAPISetSourceResolution")
      setImage = try library("TessBaseAPISetImage")
      recognize = try library("TessBaseAPIRecognize")
      iterator = try library("TessBaseAPIGetIterator")
      text = try library("TessResultIteratorGetUTF8Text")
      confidence = try library("TessResultIteratorConfidence")
      box = try library("TessPageIteratorBoundingBox")
      advance = try library("TessResultIteratorNext")
      isWord = try library("TessBaseAPIIsValidWord")
      limitNesting = try? library("omp_set_max_active_levels") as @convention(c) (Int32) -> Void
    }
  }

  /// One engine with one set of languages. One thread uses it at a time.
  final class Tesseract {
    enum Layout: Int32 {
      case page = 3
      case line = 7
    }

    private static let lineLevel: Int32 = 2
    private let library: LibTesseract
    private let engine: Raw

    init(languages: String) throws {
      library = try LibTesseract.shared.get()
      let missing = Desktop.Failure(
        "UI_HELPER_UNAVAILABLE", "Tesseract has no data for \(languages)",
        hint: "Run `handrail setup desktop`, or install that language's tesseract-ocr package.")
      guard let engine = library.create() else { throw missing }
      self.engine = engine
      _ = library.setVariable(engine, "debug_file", "/dev/null")
      let networkOnly: Int32 = 1
      guard library.start(engine, nil, languages, networkOnly) == 0 else { throw missing }
      _ = library.setVariable(engine, "tessedit_do_invert", "0")
      // The network does not use the pitch of a line's letters.
      _ = library.setVariable(engine, "textord_all_prop", "1")
    }

    deinit { library.delete(engine) }

    func knows(_ word: String) -> Bool { library.isWord(engine, word) != 0 }

    func read(_ image: GrayImage, as layout: Layout) -> [Desktop.TextBlock] {
      // OpenMP's threads cost more than they gain on work this small.
      library.limitNesting?(0)
      library.setMode(engine, layout.rawValue)
      library.setImage(engine, image.values, Int32(image.width), Int32(image.height), 1, Int32(image.width))
      if layout == .line { library.setResolution(engine, 200) }
      guard shim_recognize(library.recognize, engine) == 0, let lines = library.iterator(engine) else { return [] }
      defer { library.deleteIterator(lines) }
      var blocks: [Desktop.TextBlock] = []
      repeat {
        guard let text = library.text(lines, Self.lineLevel) else { continue }
        defer { library.deleteText(text) }
        var (left, top, right, bottom): (Int32, Int32, Int32, Int32) = (0, 0, 0, 0)
        _ = library.box(lines, Self.lineLevel, &left, &top, &right, &bottom)
        let words = String(cString: text).split(whereSeparator: \.isWhitespace).joined(separator: " ")
        let box = Desktop.Rect(Int(left), Int(top), Int(right - left), Int(bottom - top))
        let confidence = Double(Double(library.confidence(lines, Self.lineLevel)).whole) / 100
        if !words.isEmpty { blocks.append(.init(text: words, box: box, confidence: confidence)) }
      } while library.advance(lines, Self.lineLevel) != 0
      return blocks
    }
  }
#endif
