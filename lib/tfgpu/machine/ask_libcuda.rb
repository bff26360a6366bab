# frozen_string_literal: true

# Asks the CUDA driver library that ARGV names for its devices, and prints them as
# `nvidia-smi --query-gpu` would. It is a program of its own, because a broken driver can hang or
# crash its caller.
require "fiddle"

LIBRARY = Fiddle.dlopen(ARGV.fetch(0))
BUFFER_BYTES = 256
# The values of CUdevice_attribute in cuda.h.
ATTRIBUTES = { major: 75, minor: 76, domain: 50, bus: 33, slot: 34 }.freeze

def call(function, *arguments)
  types = arguments.map do |argument|
    argument.is_a?(Integer) ? Fiddle::TYPE_INT : Fiddle::TYPE_VOIDP
  end
  status = Fiddle::Function.new(LIBRARY[function], types, Fiddle::TYPE_INT).call(*arguments)
  abort "#{function} returned #{status}" unless status.zero?
end

# Calls a function that writes its result through its first argument, and returns those bytes.
def result_of(function, *arguments)
  buffer = "\0".b * BUFFER_BYTES
  call(function, buffer, *arguments)
  buffer
end

def integer_from(function, *arguments)
  result_of(function, *arguments).unpack1("i")
end

call("cuInit", 0)
integer_from("cuDeviceGetCount").times do |ordinal|
  device = integer_from("cuDeviceGet", ordinal)
  name = result_of("cuDeviceGetName", BUFFER_BYTES - 1, device).unpack1("Z*")
  values = ATTRIBUTES.transform_values { |key| integer_from("cuDeviceGetAttribute", key, device) }
  capability = format("%<major>d.%<minor>d", values)
  address = format("%<domain>04x:%<bus>02x:%<slot>02x.0", values)
  puts "#{name}, #{capability}, #{address}"
end
