# frozen_string_literal: true

require_relative "user_inputs"

module TFGPU
  # The user's mirrors and certificates. Each is nil where the client's own default holds.
  class DownloadSettings
    def initialize(user_inputs, env = ENV)
      @user_inputs = user_inputs
      @env = env
    end

    def index
      mirror("index")
    end

    def channel
      mirror("channel")
    end

    def certificates
      @user_inputs.path("ca_bundle")
    end

    private

    def mirror(part)
      folder = @user_inputs.path(part)
      return Paths.url(folder) if folder

      url = Text.of(@env[UserInputs::Mirrors::VARIABLES.fetch(part)]).strip
      url unless url.empty?
    end
  end
end
