import HandrailShims

/// Writes the kernel's id for this start of the machine, and gives its length.
@_cdecl("handrail_boot_id")
public func readBootId(buffer: UnsafeMutablePointer<CChar>?, capacity: Int) -> Int32 {
  answer {
    guard let buffer, capacity > 0 else { throw FileFailure(code: EINVAL) }
    return try attempt { shim_boot_id(buffer, capacity) }
  }
}
