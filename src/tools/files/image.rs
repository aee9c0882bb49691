//! Images, for `Read`.

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::{ImageSize, ImageType};

use crate::model::Image;
use crate::tools::Outcome;
use crate::tools::failure::Failure;

/// What every provider accepts: 5 MB once it is in Base64, and 8,000 pixels a side.
const MAX_BYTES: usize = 3_750_000;
const MAX_SIDE: usize = 8000;

pub struct Header {
    format: &'static str,
    size: ImageSize,
}

impl Header {
    /// The content decides and not the name, because providers refuse an image of another type than it claims.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        // Two of the formats start with plain letters, as a text file may.
        if str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0')) {
            return None;
        }
        let format = match imagesize::image_type(bytes).ok()? {
            ImageType::Png => "png",
            ImageType::Jpeg => "jpeg",
            ImageType::Webp => "webp",
            ImageType::Gif => "gif",
            _ => return None,
        };
        Some(Self { format, size: imagesize::blob_size(bytes).ok()? })
    }

    pub fn show(&self, name: &str, bytes: &[u8], takes_images: bool) -> Result<Outcome, Failure> {
        let Self { format, size: ImageSize { width, height } } = self;
        let described = format!("a {} image of {width}x{height} pixels", format.to_uppercase());
        let reason = if !takes_images {
            "Your model does not take images, so it cannot be shown. Check it in another way, or say that you could not."
        } else if bytes.len() > MAX_BYTES || *width.max(height) > MAX_SIDE {
            "Only an image of up to 3.75 MB and 8000 pixels a side can be shown. Read a smaller copy."
        } else {
            let image = Image { media_type: format!("image/{format}"), data: BASE64_STANDARD.encode(bytes) };
            return Ok(Outcome { image: Some(image), ..Outcome::text(format!("[{name} is {described}.]")) });
        };
        Err(Failure::ImageNotShown { path: name.to_owned(), image: described, reason })
    }
}
