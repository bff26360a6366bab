# frozen_string_literal: true

require_relative "../support/tap"

module TFGPU
  # Knows which card a type of cloud instance has. tfgpu_cli/machine/instances.py is its twin.
  module Instances
    # Returns the text with its card in place of each instance type, such as p3.2xlarge.
    def self.as_cards(text)
      instances = TFGPU.data("gpus").fetch("instances")
      alone = instances.find { |instance| instance["alone"].include?(text.downcase) }
      return alone["card"] if alone
      return text if instances.empty?

      any_type = instances.map { |instance| instance["types"] }.join("|")
      # SageMaker and Azure put a word of their own in front.
      text.gsub(/(?a)\b(?:ml\.|standard[_ ])?(#{any_type})\b/i) do
        type = Regexp.last_match(1)
        instances.find { |instance| type.match?(/\A(?:#{instance["types"]})\z/i) }["card"]
      end
    end
  end
end
